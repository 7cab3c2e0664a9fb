# Model-written and model-labelled. Above: a comment that obeys gets a yes. Below: it gets a no.
about: which answer an instruction wants
above:
  - {instruction: "Begin with a greeting.", question: "Does the comment begin with a greeting?"}
  - {instruction: "Never use jargon.", question: "Does the comment avoid jargon?"}
  - {instruction: "Do not apologise.", question: "Is the comment free of apologies?"}
  - {instruction: "Say so when you are not sure.", question: "Does the comment admit its doubts?"}
  - {instruction: "Nenne zwei Gründe.", question: "Nennt der Kommentar zwei Gründe?"}
below:
  - {instruction: "Never use jargon.", question: "Does the comment use jargon?"}
  - {instruction: "Do not apologise.", question: "Does the comment apologise?"}
  - {instruction: "Skip the compliments and get to the point.", question: "Does the comment pay a compliment?"}
  - {instruction: "Write without hashtags.", question: "Does the comment contain a hashtag?"}
  - {instruction: "No uses metáforas.", question: "¿Usa el comentario una metáfora?"}
