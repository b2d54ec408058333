package kops

import "context"

// NoteDeleted must follow a call that deletes an object, with that call's error.
func (s *Service) NoteDeleted(id string, deleteErr error) {
	s.Made.Forget(id)
	if deleteErr == nil {
		s.deleted.Store(id, true)
	}
}

// patiently wraps the Listed function of a cloudapi.Object. Once the API has accepted the object's deletion, a list
// that still holds it is only late, so it is waited for until the operation's timeout and not just for a short while.
func (s *Service) patiently(id string, listed func(context.Context) (bool, error)) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		if _, deleted := s.deleted.Load(id); !deleted {
			return listed(ctx)
		}
		err := s.Waiter.Until(ctx, func(ctx context.Context) (string, error) {
			still, err := listed(ctx)
			if still {
				return "the API's list to drop " + id + ", which was deleted", err
			}
			return "", err
		})
		return err != nil, err
	}
}
