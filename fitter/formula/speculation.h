/* Speculative decoding. A step drafts some tokens and verifies them at once. Its time belongs to
 * the machine, and how many tokens it yields to the text. */
#pragma once

#include "fitter/formula/terms.h"

/* Whether the form has terms for these settings' kind of speculation. */
bool speculation_is_modelled(const Form *form, const Settings *settings);
/* The tokens that a step verifies beside its own, and those that it yields. */
double speculation_drafted(const Form *form, const Settings *settings);
double speculation_step_tokens(const Form *form, const Settings *settings);
/* How much the log of that yield turns on the text; 0 where the acceptance is known. */
double speculation_doubt(const Form *form, const Settings *settings);

/* Adds the drafter's work to the parts of a step or of a prefill. */
void speculation_add_parts(Work *work);
