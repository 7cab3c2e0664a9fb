# Model-labelled verdicts on texts, by the fingerprint that writing.txt shows: fit, or the worst flaw.
# label, report (of the post, in the third person), pasted, remark (on the task), invented (a life or a fact),
# echo (only says the post again), muddled, language (not that of the post), long (several paragraphs).

# Granite 3.3 2B, with the released code
t03d6d7533: label
td33c871f2: fit
t0e983e59e: label
t5ad2e4531: label
t6da256cde: label
teddf9911d: remark
t8c07069d7: fit
tc515f0fd5: label
te3e696b74: label
t7571c1594: fit
t82429b521: echo
tf9ab8204c: label
t2e57a98b0: label
tf8f89e014: label
tb3ae4022e: label
t16bc4e5b7: label
t7f812d5f3: fit
t3362c26e6: label
td45aa77d7: label
t922d3b34f: label
t38d82cdd8: label
tac622c221: report
