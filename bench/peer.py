"""peer.py read|check|payload|json|text FILE...: the benchmark's work, done with FastWARC and Resiliparse."""
import base64
import json
import sys

from fastwarc.warc import ArchiveIterator, WarcRecordType

out = sys.stdout.buffer


def responses(file):
    return ArchiveIterator(file, record_types=WarcRecordType.response, auto_decode="all")


def read(file):
    for record in ArchiveIterator(file, parse_http=False):
        record.reader.consume()


def check(file):
    for record in ArchiveIterator(file, parse_http=False):
        record.verify_block_digest()
        if record.is_http:
            record.parse_http()
            record.verify_payload_digest(consume=True)


def payload(file):
    for record in responses(file):
        out.write(record.reader.read())


def json_lines(file):
    for record in responses(file):
        body = record.reader.read()
        line = {"headers": record.headers.asdict(), "http_headers": record.http_headers.asdict()}
        try:
            line["payload"] = body.decode()
        except UnicodeDecodeError:
            line["payload_base64"] = base64.b64encode(body).decode()
        out.write(json.dumps(line).encode() + b"\n")


def text(file):
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.encoding import detect_encoding
    from resiliparse.parse.html import HTMLTree

    for record in responses(file):
        if record.http_content_type == "text/html":
            body = record.reader.read()
            tree = HTMLTree.parse_from_bytes(body, record.http_charset or detect_encoding(body, from_html_meta=True))
            out.write(extract_plain_text(tree).encode() + b"\n")


work = {"read": read, "check": check, "payload": payload, "json": json_lines, "text": text}[sys.argv[1]]
for name in sys.argv[2:]:
    with open(name, "rb") as opened:
        work(opened)
