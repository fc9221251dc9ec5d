package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/tfgate/tfgate/module/internal/approval"
)

// useStore serves the Jenkins library's planStore, with the arguments VERB FOLDER.
func useStore(_ context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("a verb and a folder are needed")
	}
	kept, err := approval.KeptIn(
		os.Getenv("TFGATE_PLAN_STORE"),
		os.Getenv("JOB_NAME"),
		os.Getenv("TFGATE_PLAN_BUILD"),
		os.Getenv("TFGATE_PLAN_NAME"),
	)
	if err != nil {
		return err
	}
	switch verb, folder := args[0], args[1]; verb {
	case "keep":
		hours, err := strconv.ParseFloat(os.Getenv("TFGATE_PLAN_HOURS"), 64)
		if err != nil || hours <= 0 {
			return errors.New("planExpiryHours must be a number above 0")
		}
		return kept.Keep(folder, time.Duration(hours*float64(time.Hour)))
	case "fetch":
		return kept.Fetch(folder)
	case "spend":
		return kept.Spend(os.Getenv("BUILD_NUMBER"))
	case "outdate":
		return kept.OutdateEarlier(os.Getenv("TFGATE_TAKEN_BUILD"))
	default:
		return fmt.Errorf("the store cannot %s", verb)
	}
}
