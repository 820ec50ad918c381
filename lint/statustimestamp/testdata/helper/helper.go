package helper

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func Ready() metav1.Condition {
	return metav1.Condition{LastTransitionTime: metav1.Now(), Type: "Ready"}
}

func Put(list *[]metav1.Condition, condition metav1.Condition) {
	for i := range *list {
		if (*list)[i].Type == condition.Type {
			(*list)[i] = condition
			return
		}
	}
	*list = append(*list, condition)
}

func Merge(list []metav1.Condition, condition metav1.Condition) {
	for i := range list {
		if list[i].Type == condition.Type && list[i].Status != condition.Status {
			list[i] = condition
		}
	}
}
