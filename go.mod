module github.com/go-filesystems/warc

go 1.26.4

require github.com/go-filesystems/interface v0.3.0
