# Model-written and model-labelled. Above: two wordings of one wish. Below: two wishes, some of them opposite.
about: whether two wishes are the same
above:
  - {first: Avoid flattery., second: Stop giving compliments.}
  - {first: Use bullet points., second: Make the comment into a list.}
  - {first: Be more confident., second: Do not hedge.}
  - {first: Use the author's name., second: Address them by name.}
  - {first: Use their name., second: Name recipients explicitly.}
  - {first: Be polite., second: Do not be rude.}
below:
  - {first: Avoid flattery., second: Avoid legal advice.}
  - {first: Use bullet points., second: Do not use lists.}
  - {first: Stick to your opinion., second: Provide specific numbers or details.}
  - {first: Stop sucking up., second: Write more cheerfully.}
  - {first: Do not use hashtags., second: Do not talk about yourself.}
  - {first: Be specific., second: Provide fresh information.}
