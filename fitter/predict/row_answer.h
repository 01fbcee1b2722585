/* A row of a table as a question, and its answer. */
#pragma once

#include "fitter/advice/answer.h"
#include "fitter/constants/constants.h"
#include "fitter/import/observation.h"

/* An observation, with what only a question says. */
typedef struct {
    Observation observation;
    double memory_gb, ram_gb;
} RowQuestion;

const Field *row_question_fields(void);
void row_question_init(RowQuestion *question);

typedef struct {
    Rate rate;     /* of the row's own test; unknown where there is none */
    GString *note; /* the asterisks, or why there is no rate */
    /* These are there if verdicts are wanted. A row that is no whole question has no answer. */
    Verdict verdict;
    GString *reason;
    bool has_answer;
    Answer answer;
} RowAnswer;

typedef struct RowAdvisor RowAdvisor;

/* Borrows its arguments. */
RowAdvisor *row_advisor_new(const Constants *constants, Formula formula,
                            const Catalogues *catalogues, bool wants_verdicts);
void row_advisor_free(RowAdvisor *advisor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowAdvisor, row_advisor_free)

/* The result borrows the question's texts, and lasts until the next call. */
const RowAnswer *row_answer(RowAdvisor *advisor, const RowQuestion *question);
