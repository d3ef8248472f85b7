package secret

import "reflect"

// MaskAll returns v with every text in it masked, at any depth, so that a field that is added later is
// covered too. It copies only what it changes, and leaves v as it was.
//
// A field with the tag `mask:"no"` is left alone. That is for names by which other records refer to this one.
func MaskAll[T any](m *Masker, v T) T {
	if m == nil {
		return v
	}
	masked, changed := m.maskValue(reflect.ValueOf(&v).Elem())
	if !changed {
		return v
	}
	return masked.Interface().(T)
}

// maskValue returns a masked copy of v, or false if it holds no secret.
func (m *Masker) maskValue(v reflect.Value) (reflect.Value, bool) {
	switch v.Kind() {
	case reflect.String:
		return m.maskText(v.String(), v.Type())
	case reflect.Pointer:
		return m.maskPointer(v)
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return m.maskText(string(v.Bytes()), v.Type())
		}
		return m.maskSlice(v)
	case reflect.Map:
		return m.maskMap(v)
	case reflect.Struct:
		return m.maskStruct(v)
	}
	return v, false
}

func (m *Masker) maskText(text string, as reflect.Type) (reflect.Value, bool) {
	masked := m.Mask(text)
	if masked == text {
		return reflect.Value{}, false
	}
	return reflect.ValueOf(masked).Convert(as), true
}

func (m *Masker) maskPointer(v reflect.Value) (reflect.Value, bool) {
	if v.IsNil() {
		return v, false
	}
	masked, changed := m.maskValue(v.Elem())
	if !changed {
		return v, false
	}
	pointer := reflect.New(masked.Type())
	pointer.Elem().Set(masked)
	return pointer, true
}

func (m *Masker) maskSlice(v reflect.Value) (clone reflect.Value, changed bool) {
	for i := range v.Len() {
		masked, ok := m.maskValue(v.Index(i))
		if !ok {
			continue
		}
		if !changed {
			clone, changed = reflect.MakeSlice(v.Type(), v.Len(), v.Len()), true
			reflect.Copy(clone, v)
		}
		clone.Index(i).Set(masked)
	}
	return clone, changed
}

func (m *Masker) maskMap(v reflect.Value) (clone reflect.Value, changed bool) {
	if v.Len() == 0 {
		return v, false
	}
	clone = reflect.MakeMapWithSize(v.Type(), v.Len())
	for key, value := range v.Seq2() {
		if masked, ok := m.maskValue(value); ok {
			value, changed = masked, true
		}
		clone.SetMapIndex(key, value)
	}
	return clone, changed
}

func (m *Masker) maskStruct(v reflect.Value) (clone reflect.Value, changed bool) {
	for i := range v.NumField() {
		field := v.Field(i)
		if !field.CanInterface() || field.IsZero() {
			continue
		}
		masked, ok := m.maskValue(field)
		if !ok || v.Type().Field(i).Tag.Get("mask") == "no" {
			continue
		}
		if !changed {
			clone, changed = reflect.New(v.Type()).Elem(), true
			clone.Set(v)
		}
		clone.Field(i).Set(masked)
	}
	return clone, changed
}
