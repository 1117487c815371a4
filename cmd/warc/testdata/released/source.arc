filedesc://source.arc 0.0.0.0 20090101000000 text/plain 72
1 0 CommonCrawl
URL IP-address Archive-date Content-type Archive-length

http://example.org/ 192.0.2.1 20090102030405 text/html 118
HTTP/1.1 200 OK
Content-Encoding:gzip
Content-Length:3
x-commoncrawl-DetectedCharset:UTF-8

<p>stored decoded</p>


http://example.org/café au lait 192.0.2.1 20090102030405 text/html 26
HTTP/1.1 200 OK

odd URL
junk
dns:example.org 192.0.2.1 20090102030405 text/html 11
A 192.0.2.1
