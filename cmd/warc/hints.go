package main

import (
	"errors"
	"io"
	"io/fs"
	"syscall"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/s3"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/ext/text"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/remote"
	"github.com/go-filesystems/warc/source"
)

func hintFor(err error) string {
	at, _ := errors.AsType[*warc.Error](err)
	refusal, _ := errors.AsType[*s3.Error](err)
	switch {
	case refusal != nil && refusal.Code == "NoSuchKey":
		return "check the name; with a closing /, it stands for all the archives under that prefix"
	case refusal != nil:
		return "check the name, the AWS credentials and AWS_ENDPOINT_URL"
	case errors.Is(err, wacz.ErrFormat):
		return "get another copy of the package"
	case errors.Is(err, fs.ErrExist):
		return "--force overwrites it"
	case errors.Is(err, fs.ErrNotExist):
		return "check the name; those in a list or an index are relative to --base"
	case errors.Is(err, fs.ErrPermission):
		return "check the permissions of the file and its folder"
	case errors.Is(err, syscall.ENOSPC):
		return "free some space where the output goes, and in $TMPDIR"
	case errors.Is(err, source.ErrIsInput):
		return "choose another name for the output"
	case errors.Is(err, arc.ErrMissing):
		return "give every WARC file that the conversion wrote"
	case errors.Is(err, selection.ErrNotFound), errors.Is(err, convert.ErrEmpty):
		return `"warc ls" shows what is there`
	case errors.Is(err, cdx.ErrSharedMember):
		return `"warc convert FILE -o NEW.warc.gz" compresses each record on its own`
	case errors.Is(err, cdx.ErrSameName):
		return "--base DIR names the files by their paths under DIR"
	case errors.Is(err, convert.ErrSameName):
		return "give a folder that holds both, or --base DIR, so that their paths under it are kept"
	case errors.Is(err, source.ErrChanged):
		return "wait until whatever writes it has finished"
	case errors.Is(err, convert.ErrDictionary):
		return "--dictionary auto trains one on the records that are kept"
	case errors.Is(err, convert.ErrSeveral):
		return "-o DIR/ restores each under its own name"
	case errors.Is(err, arc.ErrForeign):
		return `only the output of "warc convert FILE.arc.gz" can become ARC again`
	case errors.Is(err, capture.ErrNoOriginal):
		return "--originals names more archives, or an index, in which to look"
	case errors.Is(err, capture.ErrStale):
		return `"warc index" makes the index anew`
	case errors.Is(err, capture.ErrIncomplete):
		return "--at picks another capture, and --originals names archives that may hold a missing segment"
	case errors.Is(err, text.ErrTooLarge):
		return `"warc cat --payload" and "warc grep" take a page of any size, without --text`
	case errors.Is(err, httpmsg.ErrDecodedLimit):
		return "--max-decoded raises the limit"
	case errors.Is(err, httpmsg.ErrBody), errors.Is(err, httpmsg.ErrCoding):
		return `"warc cat --block" gives the bytes as they are stored`
	case errors.Is(err, remote.ErrGaveUp):
		return "--retries N sets how often a request is repeated"
	case errors.Is(err, remote.ErrNoRanges):
		return "download the file, or read it from its start"
	case errors.Is(err, stream.ErrWindow):
		return `"zstd -dc --long=31 FILE | warc convert - -o NEW.warc.zst" makes a file that any reader takes`
	case at == nil:
	case at.Deviation != "":
		return `without --strict this is read; "warc repair" mends it`
	case at.Ordinal < 0:
		return `offsets are those that "warc ls" shows; an index may be out of date`
	case errors.Is(err, warc.ErrNotWARC):
		return "warc reads WARC and ARC files: plain, gzip or zstd; and WACZ packages, which are best named .wacz"
	case errors.Is(err, warc.ErrTrailer):
		return `Content-Length may be wrong; "warc repair" saves the readable records`
	case errors.Is(err, warc.ErrSyntax), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, warc.ErrTooLarge):
		return `"warc repair" saves the readable records`
	}
	return ""
}
