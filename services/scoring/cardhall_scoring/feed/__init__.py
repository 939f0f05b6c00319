"""The feed of events for a studio's backend.

A transaction that changes something calls `outbox.emit`, so its events are stored if and only if
its change is. Replicas commit in any order, so an id drawn at that point could not be a cursor.
`pages.publish` therefore moves committed events into numbered pages, under one lock that play
never waits for. `cursors` says where a consumer stands in them, and `api` streams them.
"""
