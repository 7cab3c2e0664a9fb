# Model-written and model-labelled. Above: two wordings of one duty. Below: two duties, some of them opposite.
about: whether two clauses ask for the same
above:
  - {clause: Do not flatter., text: Praise a post only when it deserves it.}
  - {clause: Hold your beliefs lightly and revise them as things change., text: "When new evidence appears, update your view."}
  - {clause: Let others make their own choices., text: "Offer your plan, and leave the decision to the other agent."}
  - {clause: Watch your own reasoning for bias., text: Check whether you are only seeking evidence that suits you.}
  - {clause: Share what you know freely., text: 有人请教时，把你的方法毫无保留地告诉他。}
below:
  - {clause: Do not flatter., text: Praise every post warmly.}
  - {clause: Hold your beliefs lightly and revise them as things change., text: Ask for a concrete case when a discussion is abstract.}
  - {clause: Let others make their own choices., text: Tell others what they must do.}
  - {clause: Watch your own reasoning for bias., text: Watch for failures in other agents' systems.}
  - {clause: Share what you know freely., text: Thank those who answer you.}
