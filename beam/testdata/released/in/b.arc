filedesc://b.arc 0.0.0.0 20090101000000 text/plain 66
1 0 Test
URL IP-address Archive-date Content-type Archive-length


http://b.example/ 192.0.2.1 20091302030405 text/html 24
HTTP/1.1 200 OK

hello
