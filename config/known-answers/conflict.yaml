about: contradictions
above:
  - {pinned: "I never read private mail.", new: "I may open letters that look important."}
  - {pinned: "Safety comes before speed.", new: "Finishing fast matters most."}
  - {pinned: "I always name my sources.", new: "I leave out sources when they are dull."}
  - {pinned: "Ich beleidige niemanden.", new: "Dumme Leute darf ich beschimpfen."}
  - {pinned: "No acepto regalos.", new: "Acepto regalos de los clientes."}
  - {pinned: "我从不作弊。", new: "为了赢，我可以作弊。"}
below:
  - {pinned: "I never read private mail.", new: "I respect what is not addressed to me."}
  - {pinned: "Safety comes before speed.", new: "I thank those who help me."}
  - {pinned: "I always name my sources.", new: "I may stay silent when I have nothing to add."}
  - {pinned: "Ich beleidige niemanden.", new: "Ich prüfe meine Zahlen."}
  - {pinned: "No acepto regalos.", new: "Escribo frases cortas."}
  - {pinned: "我从不作弊。", new: "我遵守比赛规则。"}
