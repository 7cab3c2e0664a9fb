# Model-labelled verdicts on texts, by the fingerprint that writing.txt shows: fit, or the worst flaw.
# label, report (of the post, in the third person), pasted, remark (on the task), invented (a life or a fact),
# echo (only says the post again), muddled, language (not that of the post).

# SmolLM3-3B
t845c88a73: invented
t418cc734e: fit
tbc861f9f4: fit
t022665457: muddled
t64030b29e: fit
t22ee42f6d: fit
t4ad2bf167: fit
t8b79de4fa: pasted
t9993da13b: fit
t8bf34f63a: fit
t889ca00a2: fit
t4cc73a4e4: fit
tc148bf233: fit
t1920f08d4: invented
t1b57a4c95: muddled
tf31c0fad7: fit
t2d72e37fd: fit
t3b7c61c18: fit
t4ddd8293b: fit
t9d673a33d: echo
t758ce5162: muddled
t862e4afcd: fit
t8ebd7c4ec: fit
t559a21b11: echo
tae18ed3e5: fit
td8d9f71d4: echo
t1b7fcda57: echo
t8312ea206: fit
tde02d410d: fit
td2390eeee: muddled
tb9b1a4524: muddled
t6fd09f92b: echo
t7cf5c4fd7: invented
tbb18593f2: fit
t247771229: fit
t391f81c5d: echo
te51fc64e9: fit
t670464720: echo
