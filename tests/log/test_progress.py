from cardhall_log.progress import Progress

ROSTER, INFO = "$JS.API.STREAM.MSG.GET.KV_cardhall", "$JS.API.STREAM.INFO.KV_cardhall"
BEAT, MOVE = "$KV.cardhall.roster.tables", "cardhall.log.0.0.table"


def five_ticks_after_a_failure_of(subject):
    progress = Progress()
    progress.failed(subject, asked_at=0)
    progress.ticks = 5
    progress.failed(subject, asked_at=4)
    return progress


def test_after_a_lost_write_only_a_stored_one_shows_that_the_node_has_a_quorum():
    progress = five_ticks_after_a_failure_of(BEAT)

    progress.answered(ROSTER, is_refusal=False)
    progress.answered(BEAT, is_refusal=True)
    assert progress.ticks_failing == 5

    progress.answered(MOVE, is_refusal=False)
    assert progress.ticks_failing == 0


def test_a_failing_read_is_made_good_by_its_own_answer_and_not_by_anothers():
    progress = five_ticks_after_a_failure_of(ROSTER)

    progress.answered(INFO, is_refusal=False)
    assert progress.ticks_failing == 5

    progress.answered(ROSTER, is_refusal=True)
    assert progress.ticks_failing == 0


def test_a_lost_consumer_and_a_request_given_up_at_once_are_not_held_against_the_node():
    progress = five_ticks_after_a_failure_of("$JS.API.CONSUMER.CREATE.cardhall_log_0.name")

    progress.abandoned(ROSTER, asked_at=4)
    assert progress.ticks_failing == 0

    progress.ticks = 20
    progress.abandoned(ROSTER, asked_at=5)
    assert progress.ticks_failing == 15
