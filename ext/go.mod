module github.com/go-filesystems/warc/ext

go 1.26.4

require (
	github.com/andybalholm/brotli v1.3.0
	github.com/go-filesystems/warc v0.1.0
	github.com/klauspost/compress v1.20.5
	github.com/minio/minio-go/v7 v7.4.1
	github.com/tdewolff/parse/v2 v2.25.0
	golang.org/x/net v0.64.0
	golang.org/x/text v0.44.0
	gopkg.in/ini.v1 v1.67.3
)

require (
	github.com/go-filesystems/interface v0.3.0 // indirect
	github.com/klauspost/cpuid/v2 v2.4.0 // indirect
	github.com/minio/md5-simd v1.1.2 // indirect
	golang.org/x/sys v0.50.0 // indirect
)
