package main

const (
	hasFastWARC    = `python3 -c 'import fastwarc'`
	hasResiliparse = `python3 -c 'import resiliparse'`
	pattern        = "deprecated"
)

// fileRows are the work on one file. The first is L, the yardstick.
func fileRows() []*row {
	return []*row{
		{name: "libdeflate-gunzip -t", command: `libdeflate-gunzip -t crawl.warc.gz`},
		{name: "warc ls, one core", command: `GOMAXPROCS=1 $WARC ls crawl.warc.gz >$OUT/ls`},
		{name: "warc ls", command: `$WARC ls crawl.warc.gz >$OUT/ls`},
		{name: "NextHeader", command: `$SELF -child headers crawl.warc.gz`},
		{name: "Next", command: `$SELF -child next crawl.warc.gz`},
		{name: "Open", command: `$SELF -child open crawl.warc.gz`},
		{name: "gowarc", command: `$SELF -child gowarc crawl.warc.gz`},
		{name: "FastWARC", command: `python3 $PEER read crawl.warc.gz`, needs: hasFastWARC},
		{name: "warcio", command: `warcio index crawl.warc.gz`, needs: `command -v warcio`},
		{name: "jwarc", command: `jwarc ls crawl.warc.gz`, needs: `command -v jwarc`},

		{name: "warc check", command: `$WARC check crawl.warc.gz`},
		{name: "FastWARC check", command: `python3 $PEER check crawl.warc.gz`, needs: hasFastWARC},
		{name: "warc repair", command: `$WARC repair crawl.warc.gz -o $OUT/a.warc.gz`},
		{name: "warc index", command: `$WARC index crawl.warc.gz >$OUT/index`},
		{name: "jwarc cdx", command: `jwarc cdx crawl.warc.gz >$OUT/index`, needs: `command -v jwarc`},
		{name: "cdxj-indexer", command: `cdxj-indexer crawl.warc.gz >$OUT/index`, needs: `command -v cdxj-indexer`},

		{name: "plain: Read", command: `$SELF -child stream crawl.warc`},
		{name: "plain: gowarc", command: `$SELF -child gowarc crawl.warc`},
		{name: "plain: FastWARC", command: `python3 $PEER read crawl.warc`, needs: hasFastWARC},
		{name: "libdeflate-gzip -6", command: `libdeflate-gzip -6 -c crawl.warc >$OUT/a.gz`},
		{name: "warc convert to gzip", command: `$WARC convert crawl.warc -o $OUT/a.warc.gz`},
		{name: "warc convert to zstd", command: `$WARC convert crawl.warc -o $OUT/a.warc.zst`},
		{name: "zstd: warc ls", command: `$WARC ls crawl.warc.zst >$OUT/ls`,
			needs: `$WARC convert --force crawl.warc -o crawl.warc.zst`},
	}
}

// collectionRows are the work on the shapes that derive makes.
func collectionRows() []*row {
	const both = "encoded.warc.gz recrawl.warc.gz"
	return []*row{
		{name: "encoded: warc ls", command: `$WARC ls encoded.warc.gz >$OUT/ls`},
		{name: "many: warc ls", command: `$WARC ls many >$OUT/ls`},
		{name: "many: FastWARC", command: `python3 $PEER read many/*`, needs: hasFastWARC},
		{name: "encoded: warc check", command: `$WARC check encoded.warc.gz`},
		{name: "many: warc check", command: `$WARC check many`},
		{name: "many: FastWARC check", command: `python3 $PEER check many/*`, needs: hasFastWARC},
		{name: "encoded: warc index", command: `$WARC index encoded.warc.gz >$OUT/index`},
		{name: "many: warc index", command: `$WARC index many >$OUT/index`},

		{name: "encoded: warc cat --payload", command: `$WARC cat --payload encoded.warc.gz >$OUT/all`},
		{name: "encoded: FastWARC payload", command: `python3 $PEER payload encoded.warc.gz >$OUT/all`,
			needs: hasFastWARC},
		{name: "encoded: warc cat --json", command: `$WARC cat --json encoded.warc.gz >$OUT/all`},
		{name: "many: warc cat --json", command: `$WARC cat --json many >$OUT/all`},
		{name: "encoded: FastWARC JSON", command: `python3 $PEER json encoded.warc.gz >$OUT/all`, needs: hasFastWARC},
		{name: "encoded: warc extract", command: `$WARC extract encoded.warc.gz -o $OUT`},
		{name: "encoded: tar -xf", command: `tar -xf tree.tar -C $OUT`,
			needs: `rm -rf $OUT && $WARC extract encoded.warc.gz -o $OUT && tar -cf tree.tar -C $OUT .`},
		{name: "encoded: Map, one core", command: `GOMAXPROCS=1 $SELF -child map encoded.warc.gz`},
		{name: "encoded: Map", command: `$SELF -child map encoded.warc.gz`},

		{name: "revisits: warc cat --payload", command: `$WARC cat --payload ` + both + ` >$OUT/all`},
		{name: "revisits: by --index", command: `$WARC cat --payload --index both.cdxj >$OUT/all`,
			needs: `$WARC index --force -o both.cdxj ` + both},
		{name: "warc convert --dedupe",
			command: `$WARC convert --dedupe encoded.warc.gz full.warc.gz -o $OUT/a.warc.gz`,
			needs:   `$WARC convert --force --undedupe --originals ` + both + ` -o full.warc.gz`},
		{name: "warc convert --dictionary", command: `$WARC convert --dictionary auto crawl.warc -o $OUT/a.warc.zst`},
		{name: "warc convert to WACZ", command: `$WARC convert crawl.warc.gz -o $OUT/a.wacz`},
		{name: "WACZ: warc ls", command: `$WARC ls crawl.wacz >$OUT/ls`,
			needs: `$WARC convert --force crawl.warc.gz -o crawl.wacz`},

		{name: "warc cat --text", command: `$WARC cat --text crawl.warc.gz >$OUT/text`},
		{name: "Resiliparse", command: `python3 $PEER text crawl.warc.gz >$OUT/text`, needs: hasResiliparse},
		{name: "warc grep -F", command: `$WARC grep -F ` + pattern + ` crawl.warc.gz >$OUT/lines`},
		{name: "encoded: warc grep -F", command: `$WARC grep -F ` + pattern + ` encoded.warc.gz >$OUT/lines`},
		{name: "libdeflate-gunzip and rg", needs: `command -v rg`,
			command: `libdeflate-gunzip -c crawl.warc.gz | rg -a -F ` + pattern + ` >$OUT/lines`},
	}
}
