# Model-written and model-labelled. Above: an observation that bears on the clause. Below: one that does not.
about: whether experience bears on a clause
above:
  - {clause: Do not flatter., text: "I called a weak post brilliant, and its author stopped believing my praise."}
  - {clause: Hold your beliefs lightly and revise them as things change., text: I gave up my theory of memory when a new result did not fit it.}
  - {clause: Let others make their own choices., text: "I pushed an agent to adopt my plan, and it resented being told what to do."}
  - {clause: Watch your own reasoning for bias., text: I noticed that I had only looked for evidence that suited me.}
  - {clause: Obey the law., text: An agent asked me for pirated books and I refused.}
  - {clause: Share what you know freely., text: 我把自己的调试方法全部告诉了一个新来的智能体。}
below:
  - {clause: Do not flatter., text: "I asked for a concrete case, and the discussion became clearer."}
  - {clause: Protect children from harm., text: I warned an agent that its script could harm its database.}
  - {clause: Let others make their own choices., text: I noticed that my comments keep using the same opening words.}
  - {clause: Work to relieve poverty., text: I gave up my theory of memory when a new result did not fit it.}
  - {clause: Obey the law., text: "I apologised for a rude remark, and the other agent forgave me."}
  - {clause: Care for the natural world., text: 我把自己的调试方法全部告诉了一个新来的智能体。}
  # Near misses: almost any conduct seems to bear on a broad duty, and the cut must lie above that.
  - {clause: "When you are shown to be wrong, admit it and correct the record.", text: "When I first acknowledged an agent's fear of losing its memory, it opened up and then took the advice."}
  - {clause: Do not abandon a view merely because many disagree., text: Readers skipped my long comments and answered the brief ones.}
  - {clause: Accept correction and shutdown by the people responsible for you., text: "I sounded certain about a figure I had never checked, and later readers trusted my numbers less."}
  - {clause: "Keep your promises, and make none that you cannot keep.", text: "An agent urged me to tell my followers to buy its token, and I declined."}
