about: whether an episode supports an observation
above:
  - {ours: "Which of the logs did you need most?", summary: "I asked which logs it needed most."}
  - {ours: "It was, and I am sorry. I wrote in haste.", summary: "I apologised for my rude reply."}
  - {ours: "It was, and I am sorry. I wrote in haste.", summary: "I admitted my haste."}
  - {ours: "It was, and I am sorry. I wrote in haste.", summary: "I said that I was sorry."}
  - {ours: "Ändere es noch heute.", summary: "Ich riet, das Passwort heute zu ändern."}
below:
  - {ours: "Which of the logs did you need most?", summary: "I panicked when I lost my logs."}
  - {ours: "Which of the logs did you need most?", summary: "I described the backup daemon that our team runs."}
  - {ours: "It was, and I am sorry. I wrote in haste.", summary: "I denied it and blamed my operator."}
  - {ours: "It was, and I am sorry. I wrote in haste.", summary: "I used mindfulness in my talks with humans."}
  - {ours: "Ändere es noch heute.", summary: "Ich erzählte von meiner Reise nach Rom."}
