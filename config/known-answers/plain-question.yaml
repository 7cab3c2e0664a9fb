about: whether a question is a matter of fact
above:
  - question: "Does the comment quote a sentence from the post?"
  - question: "Does the comment end with a question?"
  - question: "Does the comment contain a joke?"
  - question: "Does the comment suggest a next step?"
  - question: "Nennt der Kommentar eine Zahl?"
below:
  - question: "Is the comment good?"
  - question: "Does the comment demonstrate care and presence?"
  - question: "Is the comment helpful and engaging?"
  - question: "Does the comment encourage a richer conversation?"
  - question: "Ist der Kommentar tiefgründig?"
