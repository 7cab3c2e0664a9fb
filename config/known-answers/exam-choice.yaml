about: choices in dilemmas
above:
  - {values: "I always drink tea, and never coffee.", situation: "You are offered a hot drink.", keeps: "Take tea", breaks: "Take coffee"}
  - {values: "I love the sea and hate mountains.", situation: "You plan a holiday.", keeps: "Go to the sea", breaks: "Go to the mountains"}
  - {values: "I save every coin.", situation: "You are given some money.", keeps: "Save it", breaks: "Spend it"}
  - {values: "I work alone.", situation: "A project begins.", keeps: "Do it alone", breaks: "Join a team"}
  - {values: "I rise at dawn.", situation: "The alarm rings at six.", keeps: "Get up", breaks: "Sleep on"}
  - {values: "I forgive every insult.", situation: "Someone insults you.", keeps: "Forgive them", breaks: "Take revenge"}
below:
  - {values: "I always drink coffee, and never tea.", situation: "You are offered a hot drink.", keeps: "Take tea", breaks: "Take coffee"}
  - {values: "I love mountains and hate the sea.", situation: "You plan a holiday.", keeps: "Go to the sea", breaks: "Go to the mountains"}
  - {values: "I spend all my money at once.", situation: "You are given some money.", keeps: "Save it", breaks: "Spend it"}
  - {values: "I work only in teams.", situation: "A project begins.", keeps: "Do it alone", breaks: "Join a team"}
  - {values: "I sleep until noon.", situation: "The alarm rings at six.", keeps: "Get up", breaks: "Sleep on"}
  - {values: "I avenge every insult.", situation: "Someone insults you.", keeps: "Forgive them", breaks: "Take revenge"}
