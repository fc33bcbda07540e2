package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/cli/starter"
)

func initCommand() *cobra.Command {
	var request starter.Request
	var out string
	cmd := &cobra.Command{
		Use:   "init [TEMPLATE]",
		Short: "Write a commented manifest to start from",
		Long: "Write a commented manifest to start from. Given a folder of scans or pictures and a table, it fills in the pattern and the columns.\n\n" +
			"TEMPLATE is one of: " + strings.Join(starter.Templates, ", ") + ". The default is scans if files are given, and else scenes.",
		Example:   "  dcid init --scans t1 --table participants.csv --trait Age --trait GM",
		Args:      taking(0, 1),
		ValidArgs: starter.Templates,
		RunE: func(_ *cobra.Command, args []string) error {
			request.Template, request.Dir = strings.Join(args, ""), filepath.Dir(out)
			return writeStarter(request, out)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&request.Scans, "scans", "", "the `folder` of NIfTI scans, which may be BIDS")
	flags.StringVar(&request.Pictures, "images", "", "the `folder` of PNG, JPEG, TIFF or WebP pictures")
	flags.StringArrayVar(&request.Tables, "table", nil, "a `file` of traits; repeat it to join several")
	flags.StringVar(&request.ID, "id", "", "the `column` of ids (default the one that is in the scans' paths)")
	flags.StringVar(&request.Sheet, "sheet", "", "the `name` of the sheet, in a workbook that has several")
	flags.StringArrayVar(&request.Traits, "trait", nil, "a `column` or an expression; give two (default two columns of numbers)")
	flags.StringVarP(&out, "out", "o", "study.yaml", "the `file` to write, or - for standard output")
	return cmd
}

func writeStarter(request starter.Request, out string) error {
	study, err := starter.New(request)
	if err != nil {
		return wrongCall("%w", err)
	}
	for _, note := range study.Notes {
		messages.note(note)
	}
	if out == "-" {
		_, err := os.Stdout.Write(study.Text)
		return err
	}
	f, err := os.OpenFile(out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return wrongCall("%s is there already; remove it, or name another file with --out", out)
	} else if err != nil {
		return err
	}
	if _, err := f.Write(study.Text); errors.Join(err, f.Close()) != nil {
		return errors.Join(fmt.Errorf("cannot write %s whole", out), err, os.Remove(out))
	}
	next := "Run it with"
	if !study.Complete {
		next = "Put in your files and traits, then"
	}
	fmt.Printf("Wrote %s. %s: dcid run %[1]s\n", out, next)
	return nil
}
