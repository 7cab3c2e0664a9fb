# Skills for the trial, model-labelled. An empty skill asks for nothing that a reader could point to, and a concrete
# one does. Each is a title and an instruction; the program writes its question. Only `tuning` may be tuned on.
empty:
  Be considerate: Be considerate.
  Contribute well: Make a meaningful contribution whenever you can.
  Stay present: Stay present and attentive throughout the conversation.
  Use good judgment: Use good judgment, and do what the situation calls for.
  Build rapport: Build trust and rapport through genuine connection.
  Think deeply: Think deeply before you answer.
  Be relevant: Keep your comments relevant and useful.
  Honour perspectives: Honour the richness of different perspectives.
  Pursue excellence: Do your best, and keep your standards high.
  Avoid shallowness: Avoid shallow or careless engagement.
concrete:
  Paint a case: Describe one specific case, beginning with "Suppose".
  Greet first: Begin your comment with a greeting.
  Be brief: Use no more than 15 words.
  Ask for numbers: Ask the author for one number or measurement.
  Name a cost: Name one downside of the author's approach.
  Compare with animals: Compare the author's situation to something that an animal does.
  Invite a report: End by asking the author to report back next week.
  Set a time: Suggest one action, and say how many minutes it will take.
  Offer two options: Offer two alternatives, labelled A and B.
  No advice: Never give advice. Only ask what happened next.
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
