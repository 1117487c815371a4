#!/bin/sh
# Lays out handbuilt.warc from the grammar in section 4 of WARC 1.1, without the Writer.
#
#   sh handbuilt.sh >handbuilt.warc

# record NUMBER TYPE FIELDS BLOCK: the last two are printf formats.
record() {
	printf 'WARC/1.1\r\nWARC-Type: %s\r\nWARC-Date: 2026-03-14T09:26:5%sZ\r\n' "$2" "$1"
	printf 'WARC-Record-ID: <urn:uuid:00000000-0000-4000-8000-00000000000%s>\r\n' "$1"
	printf "$3"
	printf 'Content-Length: %d\r\n\r\n' "$(printf "$4" | wc -c)"
	printf "$4"
	printf '\r\n\r\n'
}

id='<urn:uuid:00000000-0000-4000-8000-00000000000'
uri='WARC-Target-URI: http://example.org/a/page.txt\r\n'

record 0 warcinfo 'Content-Type: application/warc-fields\r\n' 'software: printf\r\n'
record 1 resource "${uri}Content-Type: text/plain\r\nX-Note: a:b:c: d\r\n" 'line\r\n\r\nWARC/1.1\r\nnot a header\r\n\r\n'
record 2 resource "${uri}Content-Type: application/octet-stream\r\nX-Folded: one\r\n \ttwo\r\n\tthree\r\n" '\0\r\n\0'
record 3 metadata "${uri}WARC-Concurrent-To: ${id}1>\r\nWARC-Concurrent-To: ${id}2>\r\n" ''
