from tests.store.databases import LIMITS, keep_answer, learn, lockout_state
from tpsv.store import retention
from tpsv.store.database.schema import METADATA
from tpsv.store.drafts import DraftTake
from tpsv.store.records import FirstAnswer, NewReference

DAY = 86_400


def attempt(store, name, decision, first=None):
    ticket = store.attempts.issue(name, "hello", LIMITS, "shop").ticket
    spent = store.attempts.spend_ticket(ticket, LIMITS)
    store.attempts.settle(spent, decision, "why", b"result", first=first)
    return ticket.id


def leave_traces(store, name):
    attempt(store, name, "retry", FirstAnswer("m1", 1, b"bits", 180))
    store.attempts.issue(name, "hello", LIMITS, "shop")
    ticket = store.drafts.issue(name, ("one",), None, "shop", add=False).ticket
    store.drafts.record_try(ticket, DraftTake("one", 3, b"voice"))


def filled_tables(sql):
    return {name for name in METADATA.tables if sql(f"SELECT 1 FROM {name}")}


def test_the_trail_says_who_did_what_and_when(store, enrol, clock):
    enrol("Ann")
    enrol("Bob")
    clock.now = 1001
    ticket_id = attempt(store, "Ann", "reject")
    store.attempts.unlock("Ann", "desk")
    events = store.events(10, "Ann")
    assert [(e.time, e.actor, e.action, e.detail, e.ticket_id) for e in events] == [
        (1000, "local", "enrol", "", None),
        (1001, "shop", "challenge", "", ticket_id),
        (1001, "shop", "answer", "", ticket_id),
        (1001, "shop", "reject", "why", ticket_id),
        (1001, "desk", "unlock", "", None),
    ]
    assert [event.speaker for event in store.events(5)] == ["Bob", *["Ann"] * 4]


def test_deletion_leaves_only_a_nameless_trail(store, enrol, sql):
    references = [NewReference("wide", b"voice")]
    store.save_voiceprint("Ann", "m1", b"print", enrol("Ann").revision, references)
    learn(store, "Ann", "a")
    keep_answer(store, store.attempts.issue("Ann", "hello", LIMITS, "shop").ticket, b"voice")
    leave_traces(store, "Ann")
    not_hers = {
        "tpsv_store_deletions",
        "tpsv_store_api_keys",
        "tpsv_store_recordings",
        "tpsv_store_processed_recordings",
    }
    assert filled_tables(sql) == set(METADATA.tables) - not_hers
    [before] = store.events(1)
    store.delete("Ann", "shop")
    assert filled_tables(sql) == {"tpsv_store", "tpsv_store_audit", "tpsv_store_deletions"}
    events = store.events(99, "Ann")
    assert (events[0].action, events[-1].action) == ("enrol", "delete")
    assert {(e.speaker, e.pseudonym) for e in events} == {(None, before.pseudonym)}


def test_only_enrolment_and_acceptance_count_as_use(store, enrol, clock):
    infos = {name: enrol(name) for name in ("accepted", "added", "idle", "marked", "rejected")}
    clock.now += 50 * DAY
    attempt(store, "accepted", "accept")
    attempt(store, "rejected", "reject")
    enrol("added", infos["added"].revision)
    store.mark_used("marked")
    clock.now += 50 * DAY
    assert retention.purge_speakers(store, 101 * DAY) == []
    assert retention.unused_speakers(store, 90 * DAY) == ["idle", "rejected"]
    assert retention.purge_speakers(store, 90 * DAY) == ["idle", "rejected"]
    assert [info.name for info in store.speakers()] == ["accepted", "added", "marked"]
    assert store.events(1, "idle")[0].action == "purge"


def test_a_sweep_takes_what_has_expired_but_no_speakers_failures(store, enrol, sql, clock):
    enrol("Ann")
    for name in ("Ann", "nobody"):
        leave_traces(store, name)
    before = filled_tables(sql)
    retention.sweep(store)
    assert filled_tables(sql) == before
    clock.now += DAY
    retention.sweep(store)
    swept = {
        "tpsv_store_challenges",
        "tpsv_store_first_answers",
        "tpsv_store_tickets",
        "tpsv_store_draft_takes",
    }
    assert before - filled_tables(sql) == swept
    assert lockout_state(store, "nobody").failures == 1
    clock.now += 30 * DAY
    retention.sweep(store)
    assert [lockout_state(store, name).failures for name in ("Ann", "nobody")] == [1, 0]


def test_trimming_the_trail_is_itself_recorded(store, enrol, clock):
    for name in ("Ann", "Bob", "Cy"):
        enrol(name)
        clock.now += DAY
    assert retention.trim_audit(store, 1.5 * DAY, dry_run=True) == 2
    assert retention.trim_audit(store, 1.5 * DAY) == 2
    assert [(e.action, e.speaker) for e in store.events(9)] == [
        ("enrol", "Cy"),
        ("trim-audit", None),
    ]
