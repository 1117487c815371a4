module github.com/go-filesystems/warc/bench

go 1.26.4

require (
	github.com/go-filesystems/warc v0.1.0
	github.com/nlnwa/gowarc/v3 v3.1.0
)

require (
	github.com/bits-and-blooms/bitset v1.24.0 // indirect
	github.com/go-filesystems/interface v0.3.0 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/klauspost/compress v1.18.0 // indirect
	github.com/nlnwa/whatwg-url v0.6.2 // indirect
	golang.org/x/net v0.44.0 // indirect
	golang.org/x/text v0.29.0 // indirect
)

// This module is not published, so it may have replacements.
replace (
	github.com/go-filesystems/interface => ../internal/standin
	github.com/go-filesystems/warc => ../
)
