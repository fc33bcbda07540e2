package trainer

import "errors"

func openXLA(string, func() int) (*Device, error) {
	return nil, errors.New("this build of dcid has no XLA")
}
