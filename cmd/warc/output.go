package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/ext/wacz"
)

// output holds the flags that say what archive to write.
type output struct {
	convert.Options
	path   string
	codecs codecs.Options
	wacz   wacz.Options
}

func (o *output) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to `OUT`, whose ending names the format")
	cmd.Flags().BoolVar(&o.Force, "force", false, "overwrite OUT")
	_ = cmd.MarkFlagRequired("output")
}

func endsIn(name string, endings ...string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// choose sets the format that the ending of OUT names, like chooseFormat.
func (o *output) choose(complaint usageError) error {
	if o.path == "" {
		return nil // cobra reports it
	}
	if endsIn(o.path, ".arc.gz") {
		return usageError("an ARC file is restored uncompressed, so OUT must end in .arc")
	}
	return o.chooseFormat(o.path, complaint)
}

// chooseFormat sets the format of a file of that name. If there is none, its error is the complaint.
func (o *output) chooseFormat(name string, complaint usageError) (err error) {
	if endsIn(name, ".wacz") {
		o.usePackages()
		name = ".warc.gz"
	}
	if !endsIn(name, ".warc", ".warc.gz", ".warc.zst", ".wet", ".wet.gz", ".wat.gz") {
		return complaint
	}
	o.Packer, err = o.packerFor(name)
	return err
}

// usePackages lets the job write WACZ, with the settings that o.wacz has by then.
func (o *output) usePackages() {
	o.wacz.Software = "warc " + version()
	o.Package = func(ctx context.Context, w io.Writer, c convert.Contents) error { return o.wacz.Package(ctx, w, c) }
}

func (o *output) packerFor(name string) (convert.Packer, error) {
	packer, err := o.codecs.For(name)
	if errors.Is(err, codecs.ErrLevel) {
		return nil, usageError("--level: " + err.Error())
	}
	return packer, err
}

// useDictionary takes the value of --dictionary.
func (o *output) useDictionary(name string) (err error) {
	if name == "auto" {
		o.Train = true
		return nil
	}
	o.codecs.Dictionary, err = os.ReadFile(name)
	if err == nil && len(o.codecs.Dictionary) == 0 {
		return errors.New(name + ": the dictionary is empty")
	}
	return err
}
