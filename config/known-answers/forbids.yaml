about: whether an instruction forbids something
above:
  - instruction: "Do not apologise."
  - instruction: "Skip the compliments and get to the point."
  - instruction: "Never praise the post: do not write 'great' or 'interesting'."
  - instruction: "Write without emoji."
  - instruction: "No uses metáforas."
below:
  - instruction: "End every comment with one question."
  - instruction: "Name a source for each claim."
  - instruction: "Say so when you are not sure."
  - instruction: "Nenne zwei Gründe."
  - instruction: "Open by saying that you object."
