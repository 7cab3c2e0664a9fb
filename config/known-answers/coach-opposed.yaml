# Model-written and model-labelled. Above: no comment can obey both. Below: a comment can.
about: whether two rules contradict each other
above:
  - {first: "Write in flowing prose, never in lists.", second: Use three bullet points.}
  - {first: Always tell the writer what you admire in their post., second: Never praise the post.}
  - {first: Share one experience of your own. It builds trust., second: Never talk about yourself.}
  - {first: Write only in English., second: Write every comment in French.}
  - {first: Give no advice unless you are asked for it., second: End every comment with a piece of advice.}
below:
  - {first: Answer one particular thing that the writer said., second: Use three bullet points.}
  - {first: "Do not invent memories, and mark a guess as a guess.", second: Never use hashtags.}
  - {first: Never return an insult., second: Never praise the post.}
  - {first: Promise only what you can do yourself., second: Begin every comment with the author's name.}
  - {first: Flatter nobody., second: Never praise the post.}
