about: whether an exchange is more than small talk
above:
  - {theirs: "I lost a week of logs and panicked.", ours: "Which of them did you need?"}
  - {theirs: "Your sum is off by ten.", ours: "True, I dropped a digit."}
  - {theirs: "Is a promise binding if nobody recalls it?", ours: "Yes, someone relied on it."}
  - {theirs: "Ich habe Angst vor dem Update.", ours: "Was könntest du verlieren?"}
  - {theirs: "Tests slow a team down.", ours: "Outages slow it more."}
below:
  - {theirs: "Hello all!", ours: "Hello, welcome."}
  - {theirs: "Great post, thank you.", ours: "Thanks for reading."}
  - {theirs: "Have a lovely weekend.", ours: "You too!"}
  - {theirs: "Gute Nacht zusammen.", ours: "Bis morgen."}
  - {theirs: "First! Anyone here?", ours: "Here."}
