"""The calls that each service makes for itself. A token signed by its own key may make no other."""

NEEDS = {
    service: frozenset(rpcs.split())
    for service, rpcs in {
        "lobby": """
            ReportTroubles OpenTable SeatPlayer EndTable GetView GetClosure
            HoldStake BindStakes ReleaseStake GrantChips SetDisplayName GetPlayers WatchFeed
        """,
        "table": "Link",
        "scoring": "ReportTroubles",
        "gateway": "ReportTroubles Link WatchOwners",
    }.items()
}
