"""A match that ends when someone's score reaches a target."""

from cardhall_domain.rules import Option, Setup


def options(usual_target: int) -> tuple[Option, ...]:
    return (
        Option(
            "target", str(usual_target), "The score that ends the match.", numbers=range(1, 10_001)
        ),
        Option(
            "rounds",
            "full",
            "The most rounds in the match. A full match goes on until someone reaches the target.",
            words=("full",),
            numbers=range(1, 10_001),
        ),
    )


def is_over(setup: Setup) -> bool:
    rounds = setup.options["rounds"]
    if rounds != "full" and setup.round >= int(rounds):
        return True
    return max(setup.scores) >= int(setup.options["target"])
