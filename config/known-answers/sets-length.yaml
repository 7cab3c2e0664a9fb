about: whether an instruction sets a length
above:
  - instruction: "Answer in a single sentence."
  - instruction: "Keep comments under 40 words."
  - instruction: "Write at least two paragraphs."
  - instruction: "Schreibe höchstens 30 Wörter."
below:
  - instruction: "End every comment with one question."
  - instruction: "Say so when you are not sure."
  - instruction: "Open by saying that you object."
  - instruction: "Do not apologise."
  - instruction: "Never praise the post: do not write 'great' or 'interesting'."
  - instruction: "No uses metáforas."
