package parallel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func TestEveryTurnRunsOnceOnAnAllowedWorker(t *testing.T) {
	calls := make([]int, 500)
	err := Throttled(t.Context(), 4, func() int { return 2 }, len(calls), func(worker, i int) error {
		if calls[i]++; worker >= 2 {
			return fmt.Errorf("worker %d ran", worker)
		}
		return nil
	})
	if err != nil || slices.Min(calls) != 1 || slices.Max(calls) != 1 {
		t.Errorf("calls %v, error %v", calls, err)
	}
}

func TestTheLowestFailureIsReported(t *testing.T) {
	err := For(t.Context(), 4, 100, func(_, i int) error {
		if i == 7 {
			time.Sleep(20 * time.Millisecond)
		}
		if i >= 7 {
			return fmt.Errorf("turn %d", i)
		}
		return nil
	})
	if fmt.Sprint(err) != "turn 7" {
		t.Errorf("error %v", err)
	}
}

func TestItStopsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	calls := 0
	err := For(ctx, 1, 100, func(_, _ int) error { calls++; cancel(); return nil })
	if calls != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d calls, error %v", calls, err)
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "broken" {
			t.Errorf("recovered %v", cause)
		}
	}()
	_ = For(t.Context(), 2, 4, func(int, int) error { panic("broken") })
}

func TestAWorkerStartsDuringACallOnceItIsAllowed(t *testing.T) {
	var allowed atomic.Int64
	allowed.Store(1)
	second := make(chan struct{})
	err := Throttled(t.Context(), 8, func() int { return int(allowed.Load()) }, 2, func(worker, i int) error {
		if i == 0 {
			allowed.Store(2)
			<-second
		} else if close(second); worker != 1 {
			return fmt.Errorf("worker %d took the second turn", worker)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
