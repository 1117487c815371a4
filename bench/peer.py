"""peer.py read|check|payload|json|text FILE...: the benchmark's work, done with FastWARC and Resiliparse."""
import base64
import json
import sys

from fastwarc.stream_io import BufferedReader, BytesIOStream, GZipStream
from fastwarc.warc import ArchiveIterator, WarcRecordType

out = sys.stdout.buffer


def responses(file):
    return ArchiveIterator(file, record_types=WarcRecordType.response)


def unchunk(stored):
    chunks, at = [], 0
    while True:
        start = stored.index(b"\n", at) + 1
        size = int(stored[at:start], 16)
        if size == 0:
            return b"".join(chunks)
        chunks.append(stored[start:start + size])
        at = start + size + 2


def decoded(record):
    """FastWARC's auto_decode leaves a chunked body as it is. Its inflater is quicker than Python's."""
    body = record.reader.read()
    if record.http_headers.get("Transfer-Encoding") == "chunked":
        body = unchunk(body)
    if record.http_headers.get("Content-Encoding") == "gzip":
        body = BufferedReader(GZipStream(BytesIOStream(body))).read()
    return body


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
        out.write(decoded(record))


def json_lines(file):
    for record in responses(file):
        body = decoded(record)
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
            body = decoded(record)
            tree = HTMLTree.parse_from_bytes(body, record.http_charset or detect_encoding(body, from_html_meta=True))
            out.write(extract_plain_text(tree).encode() + b"\n")


work = {"read": read, "check": check, "payload": payload, "json": json_lines, "text": text}[sys.argv[1]]
for name in sys.argv[2:]:
    with open(name, "rb") as opened:
        work(opened)
