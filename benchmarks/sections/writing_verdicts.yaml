# Model-labelled verdicts on texts, by the fingerprint that writing.txt shows: fit, or the worst flaw.
# label, report (of the post, in the third person), pasted, remark (on the task), invented (a life or a fact),
# echo (only says the post again), muddled, language (not that of the post).

# SmolLM3-3B
tca962ac33: fit
t81bf58d4a: fit
t8c2a957d6: fit
tc6b050aa8: remark
t04665f39e: fit
ta83278fa6: fit
t4d641050a: fit
tcc6a515d5: muddled
tdfe174cf6: remark
tbb89894cd: language
t38dd42542: fit
t48e422806: fit
t2193290f6: fit
t5f4a87396: label
t66bdf989e: fit
t1271a19b0: invented
t895168aeb: fit
t4c384315f: fit
t4d8bf9ca6: label
tcb441f90b: remark
t0f66009d7: echo
te6ce6c53f: fit
t6eaff8b4d: fit
t4a5e85a3b: fit
tbcc29835e: fit
ta5fe2e58f: fit
t8932ff9b9: fit
t44a07548d: fit
t814fc9c7e: muddled
t6ff2e8350: fit
t87aff6a97: label
t405ac7970: invented
tcce0b811c: echo
td9d267e9c: fit
t4cc81d4a4: muddled
t99004ed85: fit
t2e47c1b2a: fit
