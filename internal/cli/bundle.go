package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/bundle"
)

const toStdout = "-"

func (a *app) bundleCommand() *cobra.Command {
	flags := clusterFlags{bare: snapshot.KindPod}
	var path string
	cmd := &cobra.Command{
		Use:   "bundle [TYPE/NAME]...",
		Short: "Save what doctor sees as one archive, for a bug report",
		Long: `Save what doctor would read as one archive, from which explain gives the same
findings. It holds names, states and storage events. It holds no Secret,
environment value or command line, and credentials in messages are redacted.

` + targetHelp + "\n\n" + exitCodeHelp,
		Example: `  unmoor bundle -n shop deployment/db
  unmoor bundle -A -f incident.tar.gz
  unmoor bundle -n shop -f - | unmoor explain`,
		ValidArgsFunction: flags.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			path = cmp.Or(path, time.Now().UTC().Format("unmoor-bundle-20060102-150405.tar.gz"))
			if err := a.checkDestination(path); err != nil {
				return err
			}
			s, err := flags.open(a.program, args)
			if err != nil {
				return err
			}
			var builder bundle.Builder
			s.Options.Keep, s.Options.Thorough = builder.Keep, true
			done := a.showProgress(s)
			facts, err := s.Cluster.Read(cmd.Context(), s.scope, s.Options)
			done()
			if err != nil {
				return err
			}
			write := func(w io.Writer) error { return builder.Write(w, facts, s.scope.String(), flags.stuckAfter) }
			a.printer(a.Err).Unseen(facts.Unseen)
			if path == toStdout {
				err = write(a.Out)
			} else if err = createFile(path, write); err != nil {
				return cannotSave(path, err)
			} else {
				_, err = fmt.Fprintf(a.Out, "Saved %d objects. To read them: %s\n", builder.Len(), a.program.Command("explain", path))
			}
			if err == nil && len(facts.Focus.Missing) > 0 {
				return errCannotRun
			}
			return err
		},
	}
	// A bundle has one form, so of doctor's flags it lacks -o.
	doctors := pflag.NewFlagSet("doctor", pflag.ContinueOnError)
	flags.bind(doctors)
	flags.bindSelector(doctors)
	doctors.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "output" {
			cmd.Flags().AddFlag(flag)
		}
	})
	cmd.Flags().StringVarP(&path, "file", "f", "", "the `FILE` to save it in, or - for standard output (default unmoor-bundle-DATE-TIME.tar.gz)")
	flags.completeConnection(cmd)
	return cmd
}

// checkDestination fails before a long read, not after it.
func (a *app) checkDestination(path string) error {
	if path == toStdout {
		if file, ok := a.Out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return errors.New("a bundle is not for a terminal: redirect standard output, or give -f FILE")
		}
		return nil
	}
	if _, err := os.Lstat(path); err == nil {
		return cannotSave(path, fs.ErrExist)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return cannotSave(path, err)
	}
	return nil
}

func cannotSave(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is: choose another name with -f", path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot save %s: %w", path, err)
}

// createFile makes a private file that appears whole or not at all, and replaces nothing.
func createFile(path string, write func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".unmoor-bundle-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Where there are no hard links, an empty file claims the name for a moment.
	claim, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return cmp.Or(claim.Close(), os.Rename(draft.Name(), path))
}
