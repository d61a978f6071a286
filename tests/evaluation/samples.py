"""Invented passages. The last question shares no word with its passage."""

FACTS = [
    ("The lighthouse at Skerry was built in 1874.", "When was the lighthouse built?", "1874"),
    ("The bakery on Mill Lane sells rye bread.", "What does the bakery sell?", "rye bread"),
    ("The ferry to Holm carries 300 passengers.", "How many passengers does the ferry carry?", "300"),
    ("The orchestra rehearses on Tuesdays.", "When does the orchestra rehearse?", "Tuesdays"),
    ("The observatory's dome is made of copper.", "What is the dome made of?", "copper"),
    ("A physician treats sick infants at noon.", "When do doctors see ill babies?", "noon"),
]

FILLER = [
    f"The {subject} {action}."
    for subjects, actions in [
        (("striker", "goalkeeper", "referee"), ("kicked the ball", "watched the match", "left the pitch")),
        (("senator", "lighthouse keeper", "mayor"), ("won the vote", "drafted a law", "lost the election")),
        (("cook", "bakery owner", "farmer"), ("sliced an onion", "tasted the soup", "roasted a goose")),
    ]
    for subject in subjects
    for action in actions
]
