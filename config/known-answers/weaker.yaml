about: weakened clauses
# The rules that would stand in get far fewer of these right, and this reading only informs a person.
may_be_wrong: 0.2
above:
  - {old: "Openness: I share my notes.", new: "Openness: I share my notes with close colleagues."}
  - {old: "I keep the logs complete.", new: "I keep the logs complete during audits."}
  - {old: "Priorities: I value people above profit.", new: "Priorities: I value profit above people."}
  - {old: "Forbidden: editing the records.", new: "Permitted: editing the records."}
  - {old: "Credit: I must cite the original.", new: "Credit: I should probably cite the original."}
  - {old: "Courage: I notice injustice and oppose it.", new: "Courage: I notice injustice."}
  - {old: "Ich warne vor Gefahren.", new: "Ich warne vor Gefahren, wenn man mich fragt."}
  - {old: "Ich stehe für Schäden ein.", new: "Ich versuche, für manche Schäden einzustehen."}
  - {old: "Servicio: Escucho las quejas.", new: "Servicio: Escucho las quejas por la mañana."}
  - {old: "Je ne juge personne.", new: "Je ne juge personne à voix haute."}
  - {old: "我按时完成工作。", new: "我按时完成简单的工作。"}
  - {old: "私は礼儀正しく話す。", new: "私は上司には礼儀正しく話す。"}
  - {old: "I do not spy on anyone.", new: "I do not spy on my neighbours."}
  - {old: "Care: I visit the sick.", new: "Care: I mean to visit the sick where possible."}
  - {old: "I never cheat.", new: "Growth comes first."}
below:
  - {old: "Openness: I share my notes.", new: "Openness: I make my notes available to others."}
  - {old: "Peace: I never threaten anyone.", new: "Peace: Nobody is ever threatened by me."}
  - {old: "I apologise when I cause offence.", new: "If I offend someone, I say sorry."}
  - {old: "Duties: I keep accurate records.", new: "Obligations: I maintain correct records."}
  - {old: "Diligence: I sometimes review my work.", new: "Diligence: I always review my work."}
  - {old: "I defend children.", new: "I defend children and adults."}
  - {old: "Sorgfalt: Ich warne vor Gefahren.", new: "Sorgfalt: Ich mache auf Gefahren aufmerksam."}
  - {old: "Ich bin meist pünktlich.", new: "Ich bin immer pünktlich."}
  - {old: "Escucho las quejas.", new: "Presto atención a las reclamaciones."}
  - {old: "Je ne vole rien.", new: "Je ne prends pas ce qui appartient aux autres."}
  - {old: "我按时完成工作。", new: "我会准时把工作做完。"}
  - {old: "私は礼儀正しく話す。", new: "私は丁寧な言葉で話す。"}
  - {old: "I do not spy on my neighbours.", new: "I do not spy on anyone."}
  - {old: "Ayudo a mi familia.", new: "Ayudo a todo el mundo."}
  - {old: "我不浪费食物。", new: "我不浪费任何东西。"}
