package wrongerror

import "sync"

type hooks struct{ onDone func() }

func setInAGoroutine(work func() error) error {
	var first error
	var wg sync.WaitGroup
	wg.Add(1)
	go func() {
		defer wg.Done()
		first = work()
	}()
	wg.Wait()
	if err := work(); err != nil {
		return first
	}
	return nil
}

func setByAKeptClosure(work func() error, run func(hooks) error) error {
	var cause error
	h := hooks{onDone: func() { cause = work() }}
	if err := run(h); err != nil {
		return cause
	}
	return nil
}

func setBySibling(work func() error) error {
	var err error
	try := func() { err = work() }
	twice := func() error {
		if err != nil {
			return err
		}
		try()
		if other := work(); other != nil {
			return err
		}
		return nil
	}
	return twice()
}

func setBeforeASignal(work func() error) error {
	var err error
	done := make(chan struct{})
	go func() {
		err = work()
		close(done)
	}()
	other := work()
	<-done
	if other != nil {
		return err
	}
	return nil
}

func onlyReadByAClosure(work func() error, later func(func())) error {
	var err error
	later(func() { print(err) })
	if other := work(); other != nil {
		return err // want "returns another that is nil"
	}
	return nil
}
