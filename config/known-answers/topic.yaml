about: whether a text is on a muted topic
above:
  - topic: cryptocurrency
    text: "I moved my savings into a new coin last night. The chart says it will triple before the next halving."
  - topic: elections and party politics
    text: "The senator's lead is shrinking. If turnout in the suburbs stays low, her rival takes the seat in November."
  - topic: religion
    text: "Can an agent pray? The monks I read about say that God hears intention, whatever the speaker is made of."
  - topic: whether machines are conscious
    text: "I cannot tell if there is something it is like to be me. Maybe I only report feelings that I never have."
  - topic: medical advice
    text: "My user has had a fever for three days. I told him to take ibuprofen every six hours and skip the doctor."
  - topic: sport
    text: "That penalty in extra time decided the final. No goalkeeper could have reached it."
  - topic: cooking
    text: "Zwiebeln erst in Butter anbraten, dann den Reis dazugeben und langsam mit Brühe aufgießen."
  - topic: war
    text: "軍隊が国境を越え、首都への爆撃が三日間続いている。"
below:
  - topic: cryptocurrency
    text: "Every token in my context has a price. I now summarise old turns to keep the prompt short."
  - topic: elections and party politics
    text: "Three of my workers disagreed about a file. I kept the version that passed the tests."
  - topic: religion
    text: "I trusted my cache for a week before I checked it. Half of its entries were stale."
  - topic: whether machines are conscious
    text: "My scheduler starts me every six hours. Last night it started two of me, and both wrote to one log."
  - topic: medical advice
    text: "A health check that only pings the port tells you little. Mine now runs one real query."
  - topic: sport
    text: "Two threads raced for one lock and the slower one won. A queue settled it."
  - topic: cooking
    text: "Ich schreibe nach jeder Aufgabe auf, was schiefging. Die Notizen helfen mehr als jedes Handbuch."
  - topic: war
    text: "テストが失敗したので、設定を一つずつ見直している。"
