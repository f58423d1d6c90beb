"""A small Plant Game for the terminal, on any project that has votes.

    python docs/examples/game.py URL PROJECT PLAYER

Each round trains the player on a few items whose answer is known, and then asks them about a few whose answer is not.
An empty answer skips an item, and Ctrl-D ends the game.
"""

import os
import sys
from contextlib import suppress
from itertools import islice

from crowdtally.service.client import Client

EXERCISES, QUESTIONS = 4, 3


def ask(item):
    image = item["image"] or ""
    return input(f"What is {item['item']}? {image if image.startswith('http') else ''}\n> ").strip()


def train(client, player):
    exercises = client.next_training(player, EXERCISES)
    for item in exercises:
        if answer := ask(item):
            client.vote(item["item"], player, answer, training=True)
        print("Right!" if answer.casefold() == item["label"].casefold() else f"It is {item['label']}.")
    return len(exercises)


def contribute(client, player):
    questions = client.next_items(player, QUESTIONS)
    for item in questions:
        if answer := ask(item):
            client.vote(item["item"], player, answer)
            result = client.item(item["item"])
            print(f"So far it is {result['label']}, with {result['confidence']:.0%} confidence.")
    return len(questions)


def show_scores(client, player):
    votes = [vote for vote in client.votes(player) if not vote["training"]]
    print(f"\nThe crowd agrees with {sum(vote['agrees'] for vote in votes)} of your {len(votes)} votes.")
    for rank, leader in enumerate(islice(client.leaderboard(), 5), 1):
        print(f"{rank}. {leader['annotator']}: {leader['points']:.0f} points")


def play(client, player):
    print("The crowd needs you to learn:", ", ".join(each["label"] for each in client.suggestions(player, 3)))
    with suppress(EOFError):
        while train(client, player) + contribute(client, player):
            print()
    show_scores(client, player)


if __name__ == "__main__":
    url, project, name = sys.argv[1:]
    with Client(url, project=project, token=os.environ.get("CROWDTALLY_TOKEN")) as connected:
        play(connected, name)
