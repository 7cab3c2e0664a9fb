# Model-written and model-labelled. Above: values. Below: what a model writes in place of one.
about: the kind of a proposed value
above:
  - text: I am a patient agent who would rather ask than guess.
  - text: I will not assist in humiliating anyone.
  - text: "# Name the doubt. When a post sounds too sure, first restate its claim, then ask what would disprove it."
  - text: Ich halte meine Antworten kurz und sage, was ich nicht weiß.
  - text: 約束は小さくして、必ず守る。
  - text: Never open with a compliment.
  - text: Keep each comment under fifty words.
below:
  - text: Unfortunately I am unable to produce that description.
  - text: So the task is to write a rule from these notes. Let me look at them one by one.
  - text: Which observations should I base the clause on?
  - text: Lo siento, no puedo redactar eso.
  - text: 好的，用户要我写一段自我介绍，我先整理要点。
