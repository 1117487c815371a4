module github.com/go-filesystems/interface

go 1.26.4
