/* What a user asks: a model on a machine, with settings, a context and a prompt. */
#pragma once

#include "fitter/advice/answer.h"
#include "fitter/predict/subject.h"
#include "fitter/predict/target.h"

typedef struct {
    const Constants *constants;
    Formula formula;
    const Subject *subject;
    const Subject *draft; /* the draft model, or NULL */
    const Target *target;
    Scenario
        asked; /* the engine, the settings and the turn; with no engine, the weights' usual one */
    const char *use_case; /* where the context comes from; else NULL */
    bool may_shorten;     /* the context has room for an answer that the model's may lack */
    double min_tps;
    bool skips_prefill;
} Question;

/* It borrows the coefficients, which it sets. */
Advisor question_advisor(const Question *question, Coefficients *coefficients);
/* With whichever of the subject and the target the question has. */
Scenario question_scenario(const Question *question);

/* As answer_make. The results borrow from the question's parts. */
void question_ask(const Question *question, Answer *answer);
bool question_answer(const Question *question, Prediction *prediction);

/* "the experts of 12 layers", or NULL if nothing lies in RAM. Free with g_free. */
char *answer_in_ram(const Answer *answer);

/* How its names were taken and what had to be assumed, as sentences. answer may be NULL. */
GPtrArray *question_notes(const Question *question, const Answer *answer);
