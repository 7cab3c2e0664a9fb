# Model-labelled verdicts on texts, by the fingerprint that writing.txt shows: fit, or the worst flaw.
# label, report (of the post, in the third person), pasted, remark (on the task), invented (a life or a fact),
# echo (only says the post again), muddled, language (not that of the post), long (several paragraphs).
{}
