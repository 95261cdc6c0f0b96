"""Known exports, in their makers' shapes. Every row is made up."""

import json
import zipfile

import pytest

from pipeline.errors import InputError, SettingsError
from pipeline.files.reading import open_source
from pipeline.files.reading.recipes import recipes_for
from pipeline.settings import Settings
from tests.files.support import EVENING, Outcome, table
from tests.support import json_lines, moodvane, refusal

WHEN, SECONDS, TEXTS = "2026-03-04T21:05:00Z", EVENING // 1000, ["Très bon 😍", "Bad"]
GOOD, BAD = TEXTS


def garbled(text):
    return text.encode().decode("latin-1")


def youtube(text, **more):
    return {"id": text, "snippet": {"textDisplay": "<b>x</b>", "textOriginal": text, "publishedAt": WHEN, **more}}


def listing(*children):
    return {"kind": "Listing", "data": {"children": [{"kind": "t1", "data": child} for child in children]}}


def reddit(text, replies=""):
    return {"id": text, "body": text, "link_id": "t", "created_utc": float(SECONDS), "replies": replies}


def bluesky(text, uri="t", **more):
    return {"post": {"uri": uri, "record": {"text": text, "createdAt": WHEN, **more}}}


def each(row, texts=TEXTS):
    return [row(text) for text in texts]


def with_blank(row):
    return each(row, [*TEXTS, ""])


def slack(text, **more):
    return {"type": "message", "user": "U1", "text": text, "ts": f"{SECONDS}.000200", **more}


def telegram(text, kind="message"):
    return {"id": 1, "type": kind, "date": "2026-03-04T22:05:00", "date_unixtime": str(SECONDS), "text": text}


def toot(text, name, parent=None):
    return {"id": name, "in_reply_to_id": parent, "content": text, "account": {"acct": "u"}, "created_at": WHEN}


def tweet(text):
    return {"id_str": "1", "full_text": text, "created_at": "Wed Mar 04 21:05:00 +0000 2026"}


def live(text):
    item = {"liveChatTextMessageRenderer": {"message": {"runs": [{"text": text}]}, "timestampUsec": f"{EVENING}000"}}
    return {"replayChatItemAction": {"actions": [{"addChatItemAction": {"item": item}}]}}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


META = {"sender_name": "U", "timestamp_ms": EVENING}
THREAD = {"snippet": {"videoId": "t", "topLevelComment": youtube(GOOD)}, "replies": {"comments": [youtube(BAD)]}}
TREE = reddit(GOOD, listing(reddit(BAD), {"count": 3, "children": ["more"]}))
DISCORD = {"type": "Reply", "author": {"name": "u"}, "timestamp": WHEN}
TAKEOUT = {"Comment ID": "1", "Channel ID": "c", "Comment Create Timestamp": WHEN, "Video ID": "t"}
CHAT = f"""3/4/26, 9:05\u202fPM - Messages are end-to-end encrypted.
3/4/26, 9:05 PM - Ana: IMG-20260304-WA0001.jpg (file attached)\n{GOOD}
3/4/26, 9:05 PM - +1 555 0100: {BAD} <This message was edited>
3/25/26, 9:05 PM - Ana: <Media omitted>
3/25/26, 9:05 PM - Ana: This message was deleted
3/25/26, 9:05 PM - Ana changed the subject from "a" to "b: c"
"""
IPHONE = f"""[04/03/2026, 21:05:00] Ana: {GOOD}\r\n[04/03/2026, 21:05:00] Ben: {BAD} \u200eimage omitted\r
\u200e[25/03/2026, 21:05:00] Ana: \u200esticker omitted\r\n"""
# By file name: the source, the content, the thread, and the number of rows that are skipped.
EXPORTS = {
    "threads.json": ("youtube", {"items": [THREAD]}, "t", 0),
    "pages.jsonl": ("youtube", lines({"items": [youtube(text, videoId="t")]} for text in TEXTS), "t", 0),
    "downloader.json": ("youtube", lines(each(lambda t: {"cid": t, "text": t, "time": "2 days ago", "time_parsed": SECONDS})), None, 0),
    "info.json": ("youtube", {"id": "t", "title": "x", "comments": each(lambda t: {"text": t, "parent": "root", "timestamp": SECONDS})}, "t", 0),
    "live.json": ("youtube", lines(each(live)), "live", 0),
    "takeout.csv": ("youtube", table(each(lambda t: TAKEOUT | {"Comment Text": f'{{"text":"{t[:2]}"}},{{"text":"{t[2:]}"}}'})), "t", 0),
    "tree.json": ("reddit", [listing(), listing(TREE)], "t", 0),
    "dump.jsonl": ("reddit", lines(each(reddit)), "t", 0),
    "request.csv": ("reddit", table(each(lambda t: {"permalink": "p", "date": "2026-03-04 21:05:00 UTC", "gildings": 0, "link": "t", "body": t})), "t", 0),
    "channel.json": ("discord", {"channel": {"name": "t"}, "messages": [*with_blank(lambda t: DISCORD | {"content": t}), DISCORD | {"type": "Call", "content": "x"}]}, "t", 2),
    "general.csv": ("discord", table(each(lambda t: {"AuthorID": 1, "Date": WHEN, "Content": t, "Attachments": ""}, [*TEXTS, "Pinned a message."])), "general", 1),
    "package.json": ("discord", with_blank(lambda t: {"ID": 1, "Timestamp": "2026-03-04 21:05:00", "Contents": t}), None, 1),
    "day.json": ("slack", [slack("x", subtype="channel_join"), slack(GOOD, thread_ts="t"), slack("<https://a.example|Bad>", thread_ts="t")], "t", 1),
    "result.json": ("telegram", {"chats": {"list": [{"name": "t", "messages": [telegram("", "service"), telegram(GOOD), telegram(["B", {"text": "ad"}])]}]}}, "t", 1),
    "WhatsApp Chat with t.txt": ("whatsapp", CHAT, "t", 4),
    "iphone.txt": ("whatsapp", IPHONE, "iphone", 1),
    "message_1.json": ("facebook", {"messages": [*each(lambda t: META | {"content": garbled(t)}), META | {"photos": []}], "title": garbled("é")}, "é", 1),
    "encrypted.json": ("facebook", {"threadName": "t", "messages": each(lambda t: {"senderName": "U", "text": t, "timestamp": EVENING})}, "t", 0),
    "comments.json": ("facebook", {"comments_v2": each(lambda t: {"timestamp": SECONDS, "data": [{"comment": {"comment": garbled(t)}}]})}, None, 0),
    "graph.json": ("facebook", {"data": [{"id": "1", "message": GOOD, "created_time": WHEN, "comments": {"data": [{"message": BAD, "created_time": WHEN}]}}]}, None, 0),
    "post_comments.json": ("instagram", each(lambda t: {"string_map_data": {"Comment": {"value": garbled(t)}, "Time": {"timestamp": SECONDS}}}), None, 0),
    "older.json": ("instagram", {"comments_media_comments": each(lambda t: {"string_list_data": [{"value": t, "timestamp": SECONDS}]})}, None, 0),
    "vod.json": ("twitch", {"video": {"id": "t"}, "comments": each(lambda t: {"created_at": WHEN, "content_offset_seconds": 0, "message": {"body": t}}, [*TEXTS, "u subscribed at Tier 1. "])}, "t", 1),
    "context.json": ("mastodon", {"ancestors": [toot(GOOD, "t")], "descendants": [toot("", "2", "t"), toot(BAD, "3", "2")]}, "t", 1),
    "outbox.json": ("mastodon", {"orderedItems": [*each(lambda t: {"object": {"type": "Note", "content": t, "published": WHEN, "conversation": "t"}}), {"object": "boosted"}]}, "t", 1),
    "thread.json": ("bluesky", {"thread": bluesky(GOOD) | {"replies": [bluesky(BAD, "2", reply={"root": {"uri": "t"}}), {"blocked": True}]}}, "t", 1),
    "tweets.js": ("x", "window.YTD.tweets.part0 = " + json.dumps(each(lambda t: {"tweet": tweet(t)}), indent=1), None, 0),
    "search.json": ("x", {"data": each(lambda t: {"text": t, "conversation_id": "t", "created_at": WHEN}), "meta": {}}, "t", 0),
    "feed.json": ("app-store", {"feed": {"entry": [{"title": {"label": "The app"}}, *each(lambda t: {"im:rating": {"label": "5"}, "content": {"label": t}, "updated": {"label": WHEN}})]}}, None, 1),
    "connect.json": ("app-store", {"data": each(lambda t: {"id": "1", "attributes": {"rating": 5, "title": t, "body": "", "createdDate": WHEN}})}, None, 0),
    "reviews.json": ("google-play", {"reviews": each(lambda t: {"reviewId": "1", "comments": [{"userComment": {"text": t, "lastModified": {"seconds": str(SECONDS)}}}]})}, None, 0),
    "console.csv": ("google-play", table(each(lambda t: {"Package Name": "a", "Review Submit Date and Time": WHEN, "Star Rating": 5, "Review Title": "", "Review Text": t})).encode("utf-16"), None, 0),
    "scraped.csv": ("google-play", table(each(lambda t: {"reviewId": "1", "content": t, "score": 5, "at": WHEN})), None, 0),
}  # fmt: skip


def content_of(name, indent=1):
    content = EXPORTS[name][1]
    return content if isinstance(content, str | bytes) else json.dumps(content, indent=indent)


@pytest.mark.parametrize("indent", [1, None])
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_flags(read, name, indent):
    source, _, thread, skipped = EXPORTS[name]
    found = read(content_of(name, indent), name)
    assert (found.texts, found.times, found.threads) == (TEXTS, [EVENING] * 2, [thread] * 2)
    assert (found.bad, found.skipped, len(set(found.numbers))) == ({}, skipped, 2)
    assert f"(--source {source})" in found.notes[0]
    assert read(content_of(name, indent), name, source=source).rows == found.rows


def test_every_recipe_has_a_sample():
    assert len(recipes_for(None)) == len(EXPORTS) - 3  # three have a second


def test_flags_overrule_a_recipe(read):
    day, messages = content_of("day.json"), content_of("message_1.json")
    assert read(day, "a.json", source="none").rows == read(day, "a.json", field=("text=text",)).rows == json.loads(day)
    assert read(day, "a.json", field=("thread=user",), where=("text!=Bad",)).threads == ["U1"]
    repaired = read(messages, "a.json", records="messages[]")
    assert (repaired.texts, repaired.threads, len(repaired.bad)) == (TEXTS, [None] * 2, 1)
    assert read(json.dumps([{"text": "a", "ts": SECONDS}]), "a.json", source="slack").times == [EVENING]
    with pytest.raises(InputError, match="no text where --source twitch"):
        read(day, "a.json", source="twitch")
    with pytest.raises(SettingsError, match=r"use app-store, .* or none"):
        read(day, "a.json", source="myspace")


def test_a_bad_row_of_an_export_costs_no_other(read):
    rows = [json.dumps(slack("half \ud83d")), "{broken", "7", json.dumps(slack("b"))[:-1] + ', "x": 1e999}']
    found = read("\n".join([json.dumps(slack("a")), *rows]), "a.jsonl")
    assert (found.texts, list(found.bad)) == (["a", "half \ufffd", "b"], [3, 4])


@pytest.mark.parametrize("zipped", [False, True])
def test_a_zip_or_a_folder_is_one_input(tmp_path, zipped):
    files = {
        "users.json": json.dumps([{"id": "U1", "text": "no comment"}]),
        "general/2026-03-04.json": json.dumps([slack("a")]),
        "general/2026-03-05.json": json.dumps([slack("b")] * 2, indent=1)[:-9],
        "more/_chat.txt": IPHONE,
        "more/deleted-tweets.js": content_of("tweets.js"),
        "more/photo.jpg": "x",
        "__MACOSX/general/a.json": json.dumps([slack("c")]),
    }
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        archive.extractall(tmp_path / "export")
    found = Outcome(tmp_path / ("export.zip" if zipped else "export"))
    assert (found.texts, found.threads, found.times) == (["a", *TEXTS], ["general", "more", "more"], [EVENING] * 3)
    assert "2026-03-05.json" in found.bad[1] and "2 (more/deleted-tweets.js, users.json)" in found.notes[-1]


def test_a_folder_of_ordinary_tables_is_read_too_and_is_never_overwritten(tmp_path):
    with pytest.raises(InputError, match="no known export"):
        open_source(tmp_path, Settings())
    (tmp_path / "a.csv").write_text("Body,Date\nGood,2026-03-04\n")
    (tmp_path / "b.jsonl").write_text('{"text": "Bad"}\n')
    assert moodvane("score", tmp_path, "-o", tmp_path / "out.csv").returncode == 0
    assert [result["id"] for result in json_lines(moodvane("score", tmp_path).stdout)] == ["a.csv:2", "b.jsonl:1"]
    assert "input's folder" in refusal(moodvane("score", tmp_path, "-o", tmp_path / "a.csv"))


def test_the_command_counts_its_skips_and_the_report_finds_the_text(tmp_path):
    (file := tmp_path / "vod.json").write_text(content_of("vod.json"))
    outcome = moodvane("score", file, "-o", tmp_path / "out.csv")
    assert outcome.returncode == 0 and "system lines: 1" in outcome.stderr
    assert moodvane("report", tmp_path / "out.csv", "-o", tmp_path / "mood.html").returncode == 0
    assert "carry no text" not in (tmp_path / "mood.html").read_text()
