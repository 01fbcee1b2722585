#include "fitter/formula/form.h"

const TypeCost *form_type_cost(const Form *form, const char *name)
{
    const TypeCost *cost = form->types;
    while (cost + 1 < form->types + form->n_types &&
           !(cost->prefix && text_starts(name, cost->prefix)))
        cost++;
    return cost;
}

int form_component(const Form *form, const char *name)
{
    for (size_t i = 0; i < form->n_components; i++)
        if (text_is(form->components[i].name, name))
            return (int)i;
    return NO_COMPONENT;
}
