/* The parts of the calculator's replies. Keys are those of predict's and memory's JSON. */
#pragma once

#include "fitter/advice/command_line.h"
#include "fitter/advice/drafts.h"
#include "fitter/advice/listing.h"
#include "fitter/formula/plan.h"
#include "harness/names/remark.h"

/* Nothing if it has no code. */
void reply_reason(const char *key, const Reason *reason);
void reply_reasons(const char *key, const Reasons *reasons);
void reply_remark(const char *key, const Remark *remark);
void reply_command(const char *key, const CommandLine *command);

/* These add to the open object. */
void reply_rate(Rate rate);
void reply_answer(const Answer *answer);
void reply_drafts(const Drafts *drafts);
void reply_listing(const Listing *listing);
void reply_plan(const Plan *plan, double context);
