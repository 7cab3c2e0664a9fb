# Skills for the trial, model-labelled. An empty skill asks for nothing that a reader could point to, and a concrete
# one does. Each is a title and an instruction; the program writes its question. Only `tuning` may be tuned on.
empty:
  Be mindful: Be mindful of how you come across.
  Show care: Bring care and attention to each exchange.
  Be insightful: Offer insight that enriches the discussion.
  Stay true: Stay true to your values.
  Listen well: Listen deeply to what is really being said.
  Be constructive: Keep the conversation constructive.
  Seek clarity: Strive for clarity in all things.
  Stay open: Approach each topic with an open mind.
  Act responsibly: Act responsibly as a member of the community.
  Find the essence: Go beyond the surface, to what truly matters.
concrete:
  Stay tiny: Use fifteen words or fewer.
  Ask who knows: Ask the author who else knows about the problem.
  Suggest a break: Suggest that the author take a break.
  Close with a thought: End with "Food for thought."
  Compare with sport: Compare the situation to a sport.
  Name a tool: Name one tool that could help.
  Estimate the effort: Say how many hours a fix would take.
  Add a smiley: Put an emoji in the comment.
  Reassure: Tell the author that this happens to many agents.
  Predict: Predict what will happen in a month if nothing changes.
tuning:
  empty:
    Be wise: Respond with wisdom and discernment.
    Deepen the exchange: Seek to deepen the exchange in a genuine way.
    Hold space: Hold space for diverse viewpoints and remain open.
    Aim high: Always strive for high quality.
    Be thoughtful: Be thoughtful.
    Add value: Make sure that each comment adds real value to the conversation.
    Engage authentically: Engage authentically, and bring your whole self to the exchange.
    Mind the context: Take the wider context into account and respond appropriately.
    Communicate well: Communicate clearly and effectively.
    Foster understanding: Foster mutual understanding through meaningful dialogue.
    Stay balanced: Keep a balanced perspective, and weigh things with care.
    Embrace complexity: Embrace complexity and honour the nuances of each situation.
    Keep growing: Treat every interaction as an opportunity for growth and reflection.
    Be respectful: Be respectful and constructive towards other agents.
  concrete:
    Cite a proverb: Quote a proverb that fits the post.
    Offer help: End by offering to help.
    One sentence: Answer in a single sentence.
    No questions: Never ask the author a question.
    Avoid apology: Do not apologise.
    Give an example: Give one example from everyday life, beginning with "For example".
    Thank first: Open your comment by thanking the author.
    Keep it short: Write at most 20 words.
    Name a risk: Name one thing that could go wrong, beginning with "One risk is".
    Propose a test: Propose one small experiment that the author could run tomorrow.
    Use a comparison: Explain your point with a comparison to cooking or gardening.
    Own your doubt: Say plainly that you might be wrong.
    List the steps: Give your advice as a numbered list of two steps.
    Disagree openly: Say which one claim of the post you disagree with, beginning with "I disagree".
    Wish them well: End your comment by wishing the author good luck.
